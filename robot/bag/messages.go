package bag

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/darknet/darknet/robot/grid"
	"github.com/darknet/darknet/robot/space"
)

// Kind is what a topic is good for.
type Kind uint8

// The kinds. Those from Laser to Depth are sensors.
const (
	Other       Kind = iota
	Laser            // sensor_msgs/LaserScan
	Cloud            // sensor_msgs/PointCloud2
	Range            // sensor_msgs/Range
	Depth            // sensor_msgs/Image or CompressedImage, where it holds depth
	Calibration      // sensor_msgs/CameraInfo
	Transforms       // tf2_msgs/TFMessage
	Odometry         // nav_msgs/Odometry
	Poses            // geometry_msgs/PoseStamped or PoseWithCovarianceStamped
)

const compressedImage = "sensor_msgs/CompressedImage"

var kinds = map[string]Kind{
	"sensor_msgs/LaserScan": Laser, "sensor_msgs/PointCloud2": Cloud, "sensor_msgs/Range": Range,
	"sensor_msgs/Image": Depth, compressedImage: Depth, "sensor_msgs/CameraInfo": Calibration,
	"tf2_msgs/TFMessage": Transforms, "tf/tfMessage": Transforms, "nav_msgs/Odometry": Odometry,
	"geometry_msgs/PoseStamped": Poses, "geometry_msgs/PoseWithCovarianceStamped": Poses,
}

func (k Kind) sensor() bool { return k >= Laser && k <= Depth }

// Reading is one message of a sensor, and where the sensor was. Its slices last until the next reading.
type Reading struct {
	Topic string
	Kind  Kind
	Time  time.Time
	Pose  space.Transform // of the sensor's frame, in the map's
	// Scan holds a Laser's reading. Past MaxRange it has +Inf, and under MinRange NaN.
	Scan grid.Scan
	// Range is the distance that a Range sensor found, in the same way, within a cone of this whole Angle.
	Range, Angle       float64
	MinRange, MaxRange float64
	// Points holds the finite points of a Cloud or of a Depth image, in the sensor's frame.
	Points [][3]float32
}

func (r *Reading) setLimits(least, most float32) {
	r.MinRange, r.MaxRange = float64(least), float64(most)
	if !(r.MaxRange > r.MinRange) { // a driver that does not say
		r.MaxRange = math.Inf(1)
	}
}

// judge follows ROS's REP 117. Many drivers also send the greatest range itself for no return.
func (r *Reading) judge(reading float32) float32 {
	switch {
	case float64(reading) >= r.MaxRange:
		return float32(math.Inf(1))
	case float64(reading) < r.MinRange || reading <= 0:
		return float32(math.NaN())
	}
	return reading
}

func (r *Reading) readScan(w *wire) error {
	first, _, step := w.float32(), w.float32(), w.float32()
	w.take(8) // the times of a beam and of a scan
	r.setLimits(w.float32(), w.float32())
	r.Scan.FirstAngle, r.Scan.AngleStep = float64(first), float64(step)
	for range w.count(4) {
		r.Scan.Ranges = append(r.Scan.Ranges, r.judge(w.float32()))
	}
	if math.IsNaN(float64(0*first + 0*step)) {
		return errors.New("its angles are not finite")
	}
	return w.err
}

func (r *Reading) readRange(w *wire) error {
	w.uint8() // sound or light
	r.Angle = float64(w.float32())
	least, most, reading := w.float32(), w.float32(), w.float32()
	r.setLimits(least, most)
	if least == most && least > 0 && math.IsInf(float64(reading), -1) {
		reading = least // a sensor of one fixed distance says only that something is within it
	}
	if r.Range = float64(r.judge(reading)); !(r.Angle >= 0 && r.Angle <= 2*math.Pi) {
		return fmt.Errorf("its field of view is %v radians", r.Angle)
	}
	return w.err
}

// pointField is where a coordinate lies in a point, and its type's number in sensor_msgs/PointField.
type pointField struct {
	offset   int
	datatype uint8
}

var datatypeBytes = [256]int{1: 1, 1, 2, 2, 4, 4, 4, 8}

func (f pointField) read(point []byte, bigEndian bool) float32 {
	size := datatypeBytes[f.datatype]
	raw := unsigned(point[f.offset:][:size], bigEndian)
	switch {
	case f.datatype == 7:
		return math.Float32frombits(uint32(raw))
	case f.datatype == 8:
		return float32(math.Float64frombits(raw))
	case f.datatype%2 == 1: // signed
		return float32(int64(raw) << (64 - 8*size) >> (64 - 8*size))
	}
	return float32(raw)
}

func (r *Reading) readCloud(w *wire) error {
	height, width := w.size(), w.size()
	var axes [3]pointField
	for range w.structures(13) {
		name, f, _ := w.text(), pointField{w.size(), w.uint8()}, w.uint32()
		if axis := slices.Index([]string{"x", "y", "z"}, name); axis >= 0 {
			axes[axis] = f
		}
	}
	bigEndian, pointStep, rowStep, data := w.uint8() != 0, w.size(), w.size(), w.bytes()
	if w.err != nil || height == 0 || width == 0 {
		return w.err
	}
	for _, f := range axes {
		if size := datatypeBytes[f.datatype]; size == 0 || f.offset > pointStep-size {
			return errors.New("its points lack one of the fields x, y and z")
		}
	}
	rowStep, err := checkRows(width, height, pointStep, rowStep, data)
	if err != nil {
		return err
	}
	for row := range height {
		for point := range slices.Chunk(data[row*rowStep:][:width*pointStep], pointStep) {
			p := [3]float32{axes[0].read(point, bigEndian), axes[1].read(point, bigEndian), axes[2].read(point, bigEndian)}
			if 0*p[0]+0*p[1]+0*p[2] == 0 && p != [3]float32{} { // lidars put a beam with no return at zero
				r.Points = append(r.Points, p)
			}
		}
	}
	return nil
}

// maxPoints is the limit of the grids.
const maxPoints = 1 << 24

// checkRows returns the bytes from one row to the next. Some drivers leave that out or get it wrong,
// and ROS's own tools do not mind as long as the rows are not padded.
func checkRows(width, height, itemBytes, rowStep int, data []byte) (int, error) {
	if int64(width)*int64(height) > maxPoints {
		return 0, fmt.Errorf("it has %d x %d points, and the limit is %d", width, height, maxPoints)
	}
	rowBytes := int64(width) * int64(itemBytes)
	if rowBytes*int64(height) > int64(len(data)) {
		return 0, fmt.Errorf("it has %d bytes for %d x %d points of %d", len(data), width, height, itemBytes)
	}
	if int64(rowStep) < rowBytes || int64(rowStep)*int64(height-1)+rowBytes > int64(len(data)) {
		return int(rowBytes), nil
	}
	return rowStep, nil
}
