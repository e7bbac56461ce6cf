package serve

import (
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzInferenceRequest(f *testing.F) {
	f.Add(`{"inputs":[{"name":"images","datatype":"UINT8","shape":[1,1,2,3],"data":[[1,2,3],[4,5,6]]}],"parameters":{"thresh":0.5}}`, "")
	f.Add(`{"inputs":[{"name":"images","datatype":"BYTES","shape":[1],"parameters":{"binary_data_size":16}}],
		"outputs":[{"name":"detections","parameters":{"binary_data":true}}]}`, "\x0c\x00\x00\x00P5 1 1 255\nx")
	f.Add(`{"inputs":[{"name":"images","datatype":"FP32","shape":[1,3,16,16],"parameters":{"binary_data_size":3072}}]}`, strings.Repeat("?", 3072))
	r := start(f, "detector", Options{})
	f.Fuzz(func(t *testing.T, request, tensors string) {
		own := r
		own.t = t
		response, answer := own.ask("POST /v2/models/model/infer", request+tensors, "Inference-Header-Content-Length", strconv.Itoa(len(request)))
		if response.StatusCode != http.StatusOK && (response.StatusCode/100 != 4 || !strings.Contains(answer, `"error"`)) {
			t.Errorf("got %d %s", response.StatusCode, answer)
		}
	})
}

// A form's file name comes back as the text that it was.
func FuzzPostedImage(f *testing.F) {
	f.Add("thresh=0.5&letterbox=1", `<b>"é'.pgm`, "P5 1 1 255\nx")
	r := start(f, "detector", Options{MaxPixels: 10_000})
	f.Fuzz(func(t *testing.T, query, name, file string) {
		var body strings.Builder
		form := multipart.NewWriter(&body)
		must(io.WriteString(must(form.CreateFormFile("image", name)), file))
		must(0, form.Close())
		own := r
		own.t = t
		escaped := strings.NewReplacer("%26", "&", "%3D", "=").Replace(url.QueryEscape(fmt.Sprintf("%.500s", query)))
		response, text := own.ask("POST /detect?"+escaped, body.String(), "Content-Type", form.FormDataContentType())
		var answer struct{ Source, Error string }
		if err := json.Unmarshal([]byte(text), &answer); err != nil || response.StatusCode >= 500 || strings.Contains(text, "<") {
			t.Fatalf("got %d %s", response.StatusCode, text)
		}
		if answer.Error == "" && utf8.ValidString(name) && !strings.ContainsAny(name, "/\\\r\n") && answer.Source != name {
			t.Errorf("%q came back as %q", name, answer.Source)
		}
	})
}
