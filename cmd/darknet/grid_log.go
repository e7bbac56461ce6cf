package main

import (
	"context"
	"errors"
	"os"

	"github.com/darknet/darknet/robot/bag"
	"github.com/darknet/darknet/robot/grid"
)

func (a *app) mapLaserLog(ctx context.Context, path string, _ gridFlags, o bag.MapOptions) (made madeMap, err error) {
	records, err := a.readLaserLog(path)
	if err != nil {
		return made, err
	}
	sensor := grid.Sensor{MaxRange: o.MaxRange, ClearRange: o.ClearRange}
	geometry, err := grid.Fit(records, sensor, o.Resolution)
	if err != nil {
		return made, err
	}
	o.Grid.Evidence = grid.SurveyEvidence()
	g, err := grid.New(geometry, o.Grid)
	if err != nil {
		return made, err
	}
	defer g.Close()
	for _, r := range records {
		err := errors.Join(ctx.Err(), g.AddScan(sensor, r.Pose, r.Scan))
		if err == nil && o.Voxels != nil {
			err = o.Voxels.Insert(sensor.Pose(r.Pose), r.Scan.Points(nil), o.MaxRange)
		}
		if err != nil {
			return made, err
		}
	}
	made.scans = len(records)
	made.Map, err = g.Map()
	return made, err
}

func (a *app) readLaserLog(path string) ([]grid.Record, error) {
	if path == "-" {
		return grid.ReadCARMEN(a.stdin, "standard input")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return grid.ReadCARMEN(file, path)
}
