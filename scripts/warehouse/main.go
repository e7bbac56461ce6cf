// Command warehouse makes the imaginary warehouse in examples/warehouse, and its picture in the
// grid's manual. Run it from the repository's root.
package main

import (
	"compress/gzip"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"log"
	"math"
	"math/rand/v2"

	"github.com/darknet/darknet/internal/atomicfile"
	"github.com/darknet/darknet/internal/drive"
	"github.com/darknet/darknet/robot/grid"
)

// Boxes are left, bottom, right and top, in metres.
var (
	walls = [][4]float64{
		{0.5, 0.5, 19.5, 0.7}, {0.5, 11.3, 19.5, 11.5}, {0.5, 0.5, 0.7, 11.5}, {19.3, 0.5, 19.5, 11.5},
		{5, 0.5, 5.2, 5}, {0.5, 4.8, 3.2, 5}, {4.6, 4.8, 5.2, 5}, {2.6, 8.2, 3, 8.6},
		{7.5, 2.4, 12, 3.3}, {7.5, 5.5, 12, 6.4}, {7.5, 8.6, 12, 9.5},
		{14, 2.4, 17.5, 3.3}, {14, 5.5, 17.5, 6.4}, {14, 8.6, 19.5, 9.5},
	}
	pallets = [][4]float64{{6.1, 4.6, 6.7, 5.4}, {10.4, 3.3, 11.4, 5.5}, {9, 6.4, 9.8, 7.2}, {15.4, 3.9, 16, 4.5}}
	tour    = []grid.Point{
		{X: 2, Y: 2}, {X: 3.9, Y: 3.5}, {X: 3.9, Y: 6.5}, {X: 1.6, Y: 7}, {X: 1.6, Y: 10.4}, {X: 18, Y: 10.4}, {X: 13, Y: 10.3}, {X: 13, Y: 7.5},
		{X: 18.4, Y: 7.5}, {X: 18.4, Y: 1.5}, {X: 6.3, Y: 1.5}, {X: 6.3, Y: 7.5}, {X: 13, Y: 7.5}, {X: 13, Y: 4.4}, {X: 8, Y: 4.4}, {X: 18, Y: 4.4},
	}
)

func main() {
	plan, today := build(walls), build(append(walls, pallets...))
	records := survey(plan)
	if err := errors.Join(
		plan.Write("examples/warehouse/plan.yaml", "png"),
		today.Write("examples/warehouse/today.yaml", "png"),
		atomicfile.Write("examples/warehouse/tour.log.gz", func(w io.Writer) error { return writeLog(w, records) }),
		atomicfile.Write("docs/images/grid.png", func(w io.Writer) error { return writePicture(w, plan.Geometry, records) }),
	); err != nil {
		log.Fatal(err)
	}
}

func build(boxes [][4]float64) *grid.Map {
	m := &grid.Map{Geometry: grid.Geometry{Width: 400, Height: 240, Resolution: 0.05}, Cells: make([]grid.State, 400*240)}
	m.Fill(grid.Point{X: 0.5, Y: 0.5}, grid.Point{X: 19.5, Y: 11.5}, grid.Free)
	for _, b := range boxes {
		m.Fill(grid.Point{X: b[0], Y: b[1]}, grid.Point{X: b[2], Y: b[3]}, grid.Occupied)
	}
	return m
}

// survey takes a scan of the half circle ahead, with 1 cm of noise, every 70 cm of the tour.
func survey(world *grid.Map) (records []grid.Record) {
	random := rand.New(rand.NewPCG(1, 1))
	for i, to := range tour[1:] {
		leg := grid.Pose{X: tour[i].X, Y: tour[i].Y, Yaw: math.Atan2(to.Y-tour[i].Y, to.X-tour[i].X)}
		for way := 0.0; way < tour[i].Distance(to); way += 0.7 {
			pose := leg.Compose(grid.Pose{X: way, Yaw: 0.3 * random.NormFloat64()})
			scan := drive.Scan(world, pose, 360, 25)
			scan.FirstAngle, scan.Ranges = -math.Pi/2, scan.Ranges[90:271]
			for beam := range scan.Ranges {
				scan.Ranges[beam] += float32(0.01 * random.NormFloat64())
			}
			records = append(records, grid.Record{Pose: pose, Scan: scan})
		}
	}
	return records
}

func writeLog(w io.Writer, records []grid.Record) error {
	zipped := gzip.NewWriter(w)
	fmt.Fprintln(zipped, "# A simulated tour of an imaginary warehouse")
	for i, r := range records {
		fmt.Fprint(zipped, "FLASER ", len(r.Scan.Ranges))
		for _, reading := range r.Scan.Ranges {
			fmt.Fprintf(zipped, " %.2f", reading)
		}
		fmt.Fprintf(zipped, " %.3f %.3f %.4f %.3[1]f %.3[2]f %.4[3]f %[4]d simulator %[4]d\n", r.Pose.X, r.Pose.Y, r.Pose.Yaw, i)
	}
	return zipped.Close()
}

// writePicture shows the map, its distance field and its cost map side by side.
func writePicture(w io.Writer, geometry grid.Geometry, records []grid.Record) error {
	g, err := grid.New(geometry, grid.Options{Evidence: grid.SurveyEvidence()})
	if err != nil {
		return err
	}
	defer g.Close()
	for _, r := range records {
		err = errors.Join(err, g.AddScan(grid.Sensor{}, r.Pose, r.Scan))
	}
	m, mapErr := g.Map()
	distances, distancesErr := g.Distances(nil)
	costs, costsErr := g.CostMap(grid.Inflation{RobotRadius: 0.25, Radius: 1, Falloff: 4})
	if err := errors.Join(err, mapErr, distancesErr, costsErr); err != nil {
		return err
	}
	picture := image.NewRGBA(image.Rect(0, 0, 3*m.Width, m.Height))
	draw.Draw(picture, picture.Rect, m.Image(), image.Point{}, draw.Src)
	named := map[uint8]color.RGBA{grid.CostLethal: {0, 0, 0, 255}, grid.CostInscribed: {190, 40, 30, 255}, grid.CostUnknown: {205, 205, 205, 255}}
	for i, cost := range costs {
		x, y, far := i%m.Width, m.Height-1-i/m.Width, math.Sqrt(min(float64(distances[i])/2, 1))
		picture.SetRGBA(m.Width+x, y, color.RGBA{uint8(255 * far * far), uint8(255 * far), uint8(70 + 185*far), 255})
		ink, found := named[cost]
		if !found {
			ink = color.RGBA{255, 255 - cost/2, 255 - cost, 255}
		}
		picture.SetRGBA(2*m.Width+x, y, ink)
	}
	return png.Encode(w, picture)
}
