package serve

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"io"
	"math"
	"mime/multipart"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/darknet/darknet/internal/engine"
	"github.com/darknet/darknet/internal/fixture"
	"github.com/darknet/darknet/internal/testfiles"
	"github.com/darknet/darknet/nn"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// running is a server of one of the tiny trained networks.
type running struct {
	t       testing.TB
	model   *engine.Model
	address string
	stop    func()
}

func start(t testing.TB, network string, options Options) running {
	folder := testfiles.Repository(t, "testdata/released/folder/")
	model := must(engine.Load(folder+"/"+network+".cfg", folder+"/stored/"+network+".weights", engine.Options{
		Device: engine.DeviceOptions{Name: "host", Threads: 1}, Labels: []string{"blue", "<b>red"},
	}))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan struct{}), make(chan error, 1)
	options.Ready = func() { close(ready) }
	go func() { ended <- Run(ctx, listener, model, options) }()
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	stop := sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(func() {
		client.CloseIdleConnections()
		stop()
		must(0, model.Close())
	})
	return running{t, model, listener.Addr().String(), stop}
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}

// ask sends "METHOD PATH" with a body and pairs of header and value.
func (r running) ask(line, body string, headers ...string) (*http.Response, string) {
	method, path, _ := strings.Cut(line, " ")
	request := must(http.NewRequestWithContext(r.t.Context(), method, "http://"+r.address+path, strings.NewReader(body)))
	for pair := range slices.Chunk(headers, 2) {
		if request.Header.Set(pair[0], pair[1]); pair[0] == "Host" {
			request.Host = pair[1]
		}
	}
	response := must(client.Do(request))
	defer func() { _ = response.Body.Close() }()
	return response, string(must(io.ReadAll(response.Body)))
}

func (r running) expect(status int, text, line, body string, headers ...string) {
	r.t.Helper()
	if response, got := r.ask(line, body, headers...); response.StatusCode != status || !strings.Contains(got, text) {
		r.t.Errorf("%s: got %d %s, want %d with %s", line, response.StatusCode, got, status, text)
	}
}

func square(i int) *image.RGBA { return fixture.Image(i%2, image.Pt(2+i%13, 3+i%7)) }

func TestAnImageGetsTheLibrarysResult(t *testing.T) {
	file := fixture.PNG(t, square(1))
	r := start(t, "detector", Options{})
	boxes := func(o engine.DetectOptions) string {
		found := must(r.model.Detect(square(1), o))
		if len(found) == 0 {
			t.Fatal("the network finds nothing")
		}
		return `"frame":0,"detections":` + string(must(json.Marshal(found)))
	}
	r.expect(200, boxes(engine.DetectOptions{}), "POST /detect", file)
	r.expect(200, boxes(engine.DetectOptions{Threshold: 0.001, Overlap: 0.9}), "POST /detect?thresh=0.001&nms=0.9", file)
	r.expect(200, `"detections":[]`, "POST /detect?thresh=1", file)

	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	must(0, form.WriteField("note", "first"))
	must(io.WriteString(must(form.CreateFormFile("image", "red.png")), file))
	must(0, form.Close())
	r.expect(200, `"source":"red.png",`+boxes(engine.DetectOptions{}), "POST /detect", body.String(), "Content-Type", form.FormDataContentType())
	r.expect(200, `darknet_requests_total{code="200",route="detect"} 4`, "GET /metrics", "")

	r = start(t, "classifier", Options{})
	r.expect(200, `"predictions":`+string(must(json.Marshal(must(r.model.Classify(square(1), 1))))), "POST /classify?top=1", file)
}

func TestBadRequestsAreRefusedWithTheirCause(t *testing.T) {
	r, file := start(t, "detector", Options{MaxBody: 100_000, MaxPixels: 2000, Queue: 4}), fixture.PNG(t, square(0))
	var bomb bytes.Buffer
	packer := gzip.NewWriter(&bomb)
	must(packer.Write(make([]byte, 200_000)))
	must(0, packer.Close())

	r.expect(400, "post to /detect", "POST /classify", file)
	r.expect(400, "error", "POST /detect", "/etc/hostname")
	r.expect(400, "error", "POST /detect", "")
	r.expect(400, "PNG", "POST /detect", file[:len(file)/2])
	r.expect(400, "thresh must be", "POST /detect?thresh=NaN", file)
	r.expect(400, "NAME=VALUE", "POST /detect?thresh=50%", file)
	r.expect(400, "NAME=VALUE", "POST /detect?thresh=0.5;nms=0.5", file)
	r.expect(404, `{"error":`, "POST /v2/model/model/infer", "")
	r.expect(405, `{"error":"this route takes POST`, "GET /v2/models/model/infer", "")
	r.expect(400, "unknown parameter", "POST /detect?url=x", file)
	r.expect(413, "100000 bytes", "POST /detect", strings.Repeat("x", 300_000))
	r.expect(413, "100000 bytes", "POST /detect", bomb.String(), "Content-Encoding", "GZIP")
	r.expect(413, "2500 pixels", "POST /detect", fixture.PNG(t, image.NewGray(image.Rect(0, 0, 50, 50))))
	r.expect(413, "pixels", "POST /detect", "P4 90000 90000 ")
	r.expect(403, "localhost", "POST /detect", file, "Host", "rebound.example")
	r.expect(403, "cross-origin", "POST /detect", file, "Sec-Fetch-Site", "cross-site")
	r.expect(404, `is \"model\"`, "GET /v2/models/other", "")
	r.expect(413, "JSON has more", "POST /v2/models/model/infer", `{"id":"`+strings.Repeat("x", 70_000)+`"}`)
	for input, cause := range map[string]string{
		``: "the one input",
		`{"name":"images","datatype":"FP32","shape":[1,3,2,1],"data":[1,2,3,4,5,6]}`:                "give FP32 of [-1 3 16 16]",
		`{"name":"images","datatype":"UINT8","shape":[1,1,1,3],"data":[1,2]}`:                       "not that of the data",
		`{"name":"images","datatype":"UINT8","shape":[1,-1,-1,3],"data":[1,2,3]}`:                   "not that of the data",
		`{"name":"images","datatype":"UINT8","shape":[1,1,1,3],"data":[1,2,300]}`:                   "is not UINT8",
		`{"name":"images","datatype":"BYTES","shape":[1],"data":["file:///etc/hostname"]}`:          "base64",
		`{"name":"images","datatype":"BYTES","shape":[1],"parameters":{"binary_data_size":100000}}`: "binary_data_size",
		`{"name":"images","datatype":"BYTES","shape":[1],"parameters":{"binary_data_size":0}}`:      "ends before",
	} {
		r.expect(400, cause, "POST /v2/models/model/infer", `{"inputs":[`+input+`]}`)
	}
	r.expect(200, "detections", "POST /v2/models/model/infer", "\ufeff"+`{"inputs":[{"name":"images","datatype":"UINT8","shape":[1,1,1,1],"data":[1]}]}`)
	r.expect(413, "limit of 4", "POST /v2/models/model/infer", `{"inputs":[{"name":"images","datatype":"UINT8","shape":[5,1,1,1],"data":[1,2,3,4,5]}]}`)
	r.expect(200, "darknet_queue_images 0", "GET /metrics", "")
}

func TestWrongJSONIsNotDecodedWhole(t *testing.T) {
	body, request := `{"inputs":[1`+strings.Repeat(",{}", 30_000)+"]}", inferRequest{}
	if _, err := new(server).parse(&http.Request{}, []byte(body), &request); err == nil || request.Inputs != nil {
		t.Errorf("got %d inputs (%v)", len(request.Inputs), err)
	}
}

func TestEveryFormOfTensorGivesTheSameProbabilities(t *testing.T) {
	r := start(t, "classifier", Options{})
	small := fixture.Image(1, image.Pt(1, 0)).SubImage(image.Rect(0, 0, 16, 16)).(*image.RGBA)
	planes, pixels := make([]float32, 3*256), make([][3]int, 256)
	for i := range planes {
		value := small.Pix[small.PixOffset(i%16, i/16%16)+i/256]
		planes[i], pixels[i%256][i/256] = float32(value)/255, int(value)
	}
	want := must(r.model.Classify(small, 0))
	for _, input := range []object{
		{"datatype": "FP32", "shape": []int{1, 3, 16, 16}, "data": planes},
		{"datatype": "UINT8", "shape": []int{1, 16, 16, 3}, "data": pixels},
		{"datatype": "BYTES", "shape": []int{1}, "data": []string{base64.StdEncoding.EncodeToString([]byte(fixture.PNG(t, small)))}},
	} {
		input["name"] = "images"
		_, body := r.ask("POST /v2/models/model/versions/1/infer", string(must(json.Marshal(object{"id": "7", "inputs": []object{input}}))))
		var got struct {
			ID      string
			Outputs [1]struct{ Data [2]float32 }
		}
		must(0, json.Unmarshal([]byte(body), &got))
		if last := want[1]; got.ID != "7" || !(math.Abs(float64(got.Outputs[0].Data[last.Class]/last.Probability-1)) < 1e-3) {
			t.Errorf("%s: got %s, want %v", input["datatype"], body, want)
		}
	}
}

func TestATokenGuardsAllButHealthAndThePage(t *testing.T) {
	r, file := start(t, "detector", Options{Token: "sesame"}), fixture.PNG(t, square(0))
	for _, line := range []string{"POST /detect", "GET /metrics", "GET /model", "GET /v2/models/model", "POST /v2/models/model/infer"} {
		r.expect(401, "Bearer", line, file, "Authorization", "Bearer sesam")
	}
	for _, line := range []string{"GET /", "GET /healthz", "GET /readyz", "GET /v2/health/ready"} {
		r.expect(200, "", line, "")
	}
	r.expect(200, "blue", "POST /detect", file, "Authorization", "Bearer sesame", "Host", "vision.example")
	r.expect(200, `"extensions"`, "GET /v2/", "", "Authorization", "bearer sesame")
	r.expect(200, `{"name":"model","ready":true}`, "GET /v2/models/model/ready", "", "Authorization", "Bearer sesame")
	r.expect(200, `{"live":true,"ready":true}`, "GET /v2/health/ready", "")
	if err := (Options{}).CheckAddress(&net.TCPAddr{Port: 8000}); !errors.Is(err, ErrNeedsToken) {
		t.Errorf("every address without a token gives %v", err)
	}
}

func TestConcurrentClientsAreBatchedOrShedAndNeverMixedUp(t *testing.T) {
	r := start(t, "detector", Options{Queue: 12, BatchDelay: 5 * time.Millisecond})
	var shed, answered atomic.Int64
	var clients sync.WaitGroup
	// While this holds the device, the queue fills.
	must(0, engine.Exclusively(r.model, func(*nn.Model) error {
		for c := range 40 {
			file := fixture.PNG(t, square(c))
			clients.Go(func() {
				for range 5 {
					response, body := r.ask("POST /detect?thresh=0.05", file)
					if response.StatusCode == http.StatusServiceUnavailable && response.Header.Get("Retry-After") != "" {
						shed.Add(1)
						continue
					}
					var got struct{ Detections []engine.Detection }
					must(0, json.Unmarshal([]byte(body), &got))
					want := must(r.model.Detect(square(c), engine.DetectOptions{Threshold: 0.05}))
					if answered.Add(1); !slices.EqualFunc(got.Detections, want, func(a, b engine.Detection) bool {
						return a.Class == b.Class && math.Abs(float64(a.X-b.X))+math.Abs(float64(a.Probability-b.Probability)) < 1e-4
					}) {
						t.Errorf("client %d got %s, want %v", c, body, want)
					}
				}
			})
		}
		for limit := time.Now().Add(time.Minute); shed.Load() < 28*5 && time.Now().Before(limit); {
			time.Sleep(5 * time.Millisecond)
		}
		return nil
	}))
	clients.Wait()
	_, metrics := r.ask("GET /metrics", "")
	if shed.Load() == 0 || answered.Load() < 12 || strings.Contains(metrics, fmt.Sprintf("darknet_batch_images_count %d\n", answered.Load())) {
		t.Errorf("%d shed and %d answered, or none in a batch:\n%s", shed.Load(), answered.Load(), metrics)
	}
}

// begin sends a request's header, and returns once the server wants the body.
func (r running) begin(length int) (net.Conn, *bufio.Reader) {
	connection := must(net.Dial("tcp", r.address))
	r.t.Cleanup(func() { _ = connection.Close() })
	must(fmt.Fprintf(connection, "POST /detect HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", length))
	answers := bufio.NewReader(connection)
	must(http.ReadResponse(answers, nil))
	return connection, answers
}

func TestASlowClientHoldsNoPlaceAndIsCutOff(t *testing.T) {
	r := start(t, "detector", Options{Queue: 1, Timeout: 3 * time.Second})
	_, answers := r.begin(1000)
	r.expect(200, "blue", "POST /detect", fixture.PNG(t, square(0)))
	if response := must(http.ReadResponse(answers, nil)); response.StatusCode != http.StatusRequestTimeout {
		t.Errorf("the slow client got %s", response.Status)
	}
}

func TestStoppingFinishesTheWorkInHand(t *testing.T) {
	r, file := start(t, "detector", Options{}), fixture.PNG(t, square(0))
	connection, answers := r.begin(len(file))
	go r.stop()
	for probe, err := net.Dial("tcp", r.address); err == nil; probe, err = net.Dial("tcp", r.address) {
		must(0, probe.Close())
		time.Sleep(5 * time.Millisecond)
	}
	must(io.WriteString(connection, file))
	if body := must(io.ReadAll(must(http.ReadResponse(answers, nil)).Body)); !bytes.Contains(body, []byte("blue")) {
		t.Errorf("got %s", body)
	}
}
