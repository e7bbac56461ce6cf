package track

import (
	"math"

	"github.com/darknet/darknet/detect"
	"github.com/darknet/darknet/internal/nearby"
)

// pair is a column that a row may take.
type pair struct {
	column int
	gain   float64
}

// match returns a track or nil for each of some detections, so that the pairs' overlaps above least
// have the greatest sum.
func match(detections []detect.Detection, chosen []int, tracks []*track, least float32) []*track {
	places := make([]detect.Box, len(tracks))
	for j, old := range tracks {
		places[j] = old.box()
	}
	index := nearby.New(len(places), func(j int) detect.Box { return places[j] })
	pairs := make([][]pair, len(chosen))
	for k, i := range chosen {
		for _, j := range index.Around(detections[i].Box) {
			if tracks[j].class != detections[i].Class {
				continue
			}
			if iou := places[j].IoU(detections[i].Box); iou > least {
				pairs[k] = append(pairs[k], pair{j, float64(iou - least)})
			}
		}
	}
	found := make([]*track, len(chosen))
	for k, column := range bestAssignment(pairs, len(tracks)) {
		if column < len(tracks) {
			found[k] = tracks[column]
		}
	}
	return found
}

// bestAssignment gives each row one of its columns, or else the number columns+row, for the greatest
// total gain. It is the Hungarian method by shortest paths. Each search sees only the columns that it
// can reach, so a crowd costs as much as its knots and not as its square.
func bestAssignment(pairs [][]pair, columns int) (columnOf []int) {
	type node struct {
		price, distance float64
		owner, via      int // rows, or -1
		settled         bool
	}
	nodes := make([]node, columns+len(pairs))
	for j := range nodes {
		nodes[j] = node{owner: -1, via: -1}
	}
	columnOf, profit := make([]int, len(pairs)), make([]float64, len(pairs))
	var reached []int
	for start := range pairs {
		pairs[start], reached = append(pairs[start], pair{column: columns + start}), reached[:0]
		end, length := -1, 0.0
		for row := start; row >= 0; row = nodes[end].owner {
			for _, p := range pairs[row] {
				n := &nodes[p.column]
				if n.via < 0 {
					reached, n.distance = append(reached, p.column), math.Inf(1)
				}
				if distance := length + profit[row] + n.price - p.gain; !n.settled && distance < n.distance {
					n.distance, n.via = distance, row
				}
			}
			length = math.Inf(1)
			for _, j := range reached {
				if !nodes[j].settled && nodes[j].distance < length {
					end, length = j, nodes[j].distance
				}
			}
			nodes[end].settled = true
		}
		// New prices keep every pair's slack from being negative, and make that of the path 0.
		profit[start] -= length
		for _, j := range reached {
			if n := &nodes[j]; n.settled && n.owner >= 0 {
				n.price, profit[n.owner] = n.price+length-n.distance, profit[n.owner]-(length-n.distance)
			}
		}
		for row := -1; row != start; {
			row = nodes[end].via
			nodes[end].owner, columnOf[row], end = row, end, columnOf[row]
		}
		for _, j := range reached {
			nodes[j].via, nodes[j].settled = -1, false
		}
	}
	return columnOf
}
