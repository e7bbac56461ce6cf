package drive

import (
	"bufio"
	"fmt"
	"io"
)

// WriteTable writes the trajectory as comma-separated values, which ReadPath can read.
func (t *Trip) WriteTable(w io.Writer) error {
	buffered := bufio.NewWriter(w)
	fmt.Fprintln(buffered, "time,x,y,yaw,speed,turn,blocked,step_ms")
	for i, m := range t.Moments {
		s := m.State
		fmt.Fprintf(buffered, "%.3f,%.4f,%.4f,%.4f,%.4f,%.4f,%t,%.4f\n",
			float64(i)*float64(t.Scenario.Config.TimeStep), s.X, s.Y, s.Yaw, s.Speed, s.Turn, m.Blocked, m.Took.Seconds()*1000)
	}
	return buffered.Flush()
}
