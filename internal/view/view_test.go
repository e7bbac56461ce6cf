package view

import (
	"context"
	"image"
	"image/png"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"
)

func serve(t *testing.T) *Page {
	page, err := Serve(0, true)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = page.Close() })
	return page
}

func get(t *testing.T, url, host string) *http.Response {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	request.Host = host
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func TestChromiumShowsThePictureAndLabelsAsText(t *testing.T) {
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("needs chromium")
	}
	page := serve(t)
	page.Show(Scene{
		Title: "</script>clip", Figures: []Figure{{"frames a second", "31.5"}}, Labels: []Label{{"<img src=x>", 0.75}},
		Picture: func(w io.Writer) error { return png.Encode(w, image.NewGray(image.Rect(0, 0, 8, 8))) },
	})
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	flags := strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
		--disable-component-update --disable-sync --virtual-time-budget=500 --dump-dom`)
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // or it will not start
	}
	flags = append(flags, "--user-data-dir="+t.TempDir(), "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", page.URL())
	document, err := exec.CommandContext(ctx, chromium, flags...).Output()
	// The script adds the picture only once it has loaded.
	for _, want := range []string{`src="picture?1"`, "<span>&lt;img src=x&gt;</span><span>75%", ">&lt;/script&gt;clip</h1>", "<dd>31.5</dd>", `class="running"`} {
		if err != nil || !strings.Contains(string(document), want) {
			t.Fatalf("no %s in %s, %v", want, document, err)
		}
	}
}

func TestOnlyLocalNamesAreServed(t *testing.T) {
	page := serve(t)
	for host, want := range map[string]int{"localhost:8090": http.StatusOK, "127.0.0.1": http.StatusOK, "rebound.example": http.StatusForbidden} {
		if got := get(t, page.URL()+"scene", host).StatusCode; got != want {
			t.Errorf("%s: got %d", host, got)
		}
	}
}

func TestTheStreamSendsEachNewPicture(t *testing.T) {
	page := serve(t)
	parts := multipart.NewReader(get(t, page.URL()+"stream", "localhost").Body, "frame")
	says := func(s string) Scene {
		return Scene{Picture: func(w io.Writer) error { _, err := io.WriteString(w, s); return err }}
	}
	page.Show(says("first"))
	part, err := parts.NextPart()
	if err != nil {
		t.Fatal(err)
	}
	page.Show(says("second"))
	if got, err := io.ReadAll(part); string(got) != "first" {
		t.Errorf("got %q, %v", got, err)
	}
}
