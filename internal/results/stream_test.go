package results

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/darknet/darknet/detect"
)

func TestAClientOfTheStreamGetsOneArrayOfTheLaterFrames(t *testing.T) {
	stream, err := ServeJSON("127.0.0.1:0", []string{"cat"})
	if err != nil || !strings.HasPrefix(stream.Address, "127.0.0.1:") {
		t.Fatal(stream, err)
	}
	add := func() {
		if err := stream.Add(Image{Source: "a.mp4"}, []detect.Detection{{Probability: 0.5}}); err != nil {
			t.Fatal(err)
		}
	}
	get := func(host string) *http.Response {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+stream.Address, nil)
		request.Host = host
		response, err := new(http.Transport).RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = response.Body.Close() })
		return response
	}
	add()
	response, foreign := get("localhost"), get("pages.example")
	add()
	add()
	var frames []struct {
		Frame   int `json:"frame_id"`
		Objects []struct{ Name string }
	}
	if err := stream.Close(); err != nil {
		t.Fatal(err)
	}
	err = json.NewDecoder(response.Body).Decode(&frames)
	if err != nil || len(frames) != 2 || frames[0].Frame != 2 || frames[1].Objects[0].Name != "cat" || foreign.StatusCode != http.StatusForbidden {
		t.Errorf("got %v, %v, and for another host %s", frames, err, foreign.Status)
	}
}
