package serve

import (
	"crypto/subtle"
	"embed"
	"net/http"
	"strings"

	"github.com/darknet/darknet/internal/view"
)

//go:embed page.html page.css page.js
var page embed.FS

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	// Each path has one method. The mux's own refusals would not be JSON.
	mux.Handle("/", s.answering(func(_ http.ResponseWriter, r *http.Request) error {
		return refuse(http.StatusNotFound, "there is nothing at %.100q", r.URL.Path)
	}))
	open := func(pattern, route string, h handler) {
		method, path, _ := strings.Cut(pattern, " ")
		mux.Handle(pattern, s.metrics.count(route, s.answering(h)))
		mux.Handle(path, s.answering(func(w http.ResponseWriter, r *http.Request) error {
			w.Header().Set("Allow", method)
			return refuse(http.StatusMethodNotAllowed, "this route takes %s, not %.20s", method, r.Method)
		}))
	}
	guarded := func(pattern, route string, h handler) { open(pattern, route, s.withToken(h)) }

	for pattern, file := range map[string]string{"/{$}": "page.html", "/page.css": "page.css", "/page.js": "page.js"} {
		open("GET "+pattern, "page", func(w http.ResponseWriter, r *http.Request) error {
			w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src blob: data:; frame-ancestors 'none'")
			http.ServeFileFS(w, r, page, file)
			return nil
		})
	}
	for _, path := range []string{"/healthz", "/v2/health/live"} {
		open("GET "+path, "health", func(w http.ResponseWriter, _ *http.Request) error { return s.reply(w, object{"live": true}) })
	}
	for _, path := range []string{"/readyz", "/v2/health/ready"} {
		open("GET "+path, "health", s.readiness(object{"live": true}))
	}
	guarded("POST /detect", "detect", s.image(true))
	guarded("POST /classify", "classify", s.image(false))
	guarded("GET /model", "metadata", s.description)
	guarded("GET /metrics", "metrics", s.metrics.serve)
	guarded("GET /v2", "metadata", s.serverMetadata)
	guarded("GET /v2/{$}", "metadata", s.serverMetadata)
	guarded("POST /v2/repository/index", "metadata", s.index)
	for _, path := range []string{"/v2/models/{name}", "/v2/models/{name}/versions/{version}"} {
		guarded("GET "+path, "metadata", s.named(s.modelMetadata))
		guarded("GET "+path+"/config", "metadata", s.named(s.modelConfig))
		guarded("GET "+path+"/ready", "health", s.named(s.readiness(object{"name": s.Name})))
		guarded("POST "+path+"/infer", "infer", s.named(s.infer))
	}

	otherSites := http.NewCrossOriginProtection()
	return s.answering(func(w http.ResponseWriter, r *http.Request) error {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		s.allowWriting(w)
		if s.Token == "" && !view.IsLocal(r.Host) {
			return refuse(http.StatusForbidden, "without a token, this server answers as localhost only")
		}
		if err := otherSites.Check(r); err != nil {
			return refuse(http.StatusForbidden, "%v", err)
		}
		mux.ServeHTTP(w, r)
		return nil
	})
}

func (s *server) withToken(next handler) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if s.Token != "" && (!strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare([]byte(strings.TrimLeft(token, " ")), []byte(s.Token)) != 1) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			return refuse(http.StatusUnauthorized, `give the server's token as "Authorization: Bearer TOKEN"`)
		}
		return next(w, r)
	}
}

var errWarmingUp = refuse(http.StatusServiceUnavailable, "the model is warming up")

// readiness adds "ready" to the fields of an answer.
func (s *server) readiness(answer object) handler {
	answer["ready"] = true
	return func(w http.ResponseWriter, _ *http.Request) error {
		if !s.ready.Load() {
			return errWarmingUp
		}
		return s.reply(w, answer)
	}
}
