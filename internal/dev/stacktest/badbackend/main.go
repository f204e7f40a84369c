// Command badbackend misbehaves in the way that its first argument names. Any further arguments are a
// real backend, which it runs behind itself where it needs one.
package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// innerHost keeps the real backend on the same port, which is reserved for the stack, at another loopback address.
const innerHost = "127.0.0.2"

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: badbackend MODE [BACKEND...]")
	}
	switch mode := os.Args[1]; mode {
	case "never-listens":
		fmt.Println("still loading")
		time.Sleep(time.Hour)
	case "never-answers":
		serve(func(http.ResponseWriter, *http.Request) { time.Sleep(time.Hour) })
	case "always-200":
		serve(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"ok":true}`) })
	case "always-500":
		serve(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "broken", http.StatusInternalServerError) })
	case "endless-body":
		serve(func(w http.ResponseWriter, _ *http.Request) { pour(w, "x") })
	case "endless-event":
		inner := behind()
		serve(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Accept") != "text/event-stream" {
				inner(w, r)
				return
			}
			w.Header().Set("Content-Type", "text/event-stream")
			_, _ = io.WriteString(w, "data: ")
			pour(w, "x")
		})
	case "floods-log":
		go pour(os.Stdout, "all work and no play\n")
		serve(behind())
	case "forks-away":
		abandon()
	case "breeds":
		for range 500 {
			abandon()
		}
		serve(behind())
	default:
		log.Fatalf("there is no mode %q", mode)
	}
}

// serve passes the readiness test, whatever it does to other requests.
func serve(handler http.HandlerFunc) {
	http.HandleFunc("/health", func(http.ResponseWriter, *http.Request) {})
	http.HandleFunc("/", handler)
	server := http.Server{Addr: "127.0.0.1:" + os.Getenv("PORT"), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func behind() http.HandlerFunc {
	backend := exec.Command(os.Args[2], os.Args[3:]...)
	backend.Env, backend.Stdout, backend.Stderr = append(os.Environ(), "HOST="+innerHost), os.Stdout, os.Stderr
	if err := backend.Start(); err != nil {
		log.Fatal(err)
	}
	inner := &url.URL{Scheme: "http", Host: innerHost + ":" + os.Getenv("PORT")}
	for {
		if response, err := http.Get(inner.String() + "/health"); err == nil {
			_ = response.Body.Close()
			return httputil.NewSingleHostReverseProxy(inner).ServeHTTP
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func pour(w io.Writer, text string) {
	for piece, err := strings.Repeat(text, 4096), error(nil); err == nil; {
		_, err = io.WriteString(w, piece)
	}
}

// abandon starts a child in a session of its own, which holds this process's output open.
func abandon() {
	child := exec.Command("sleep", "3600")
	child.Stdout, child.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
	if err := child.Start(); err != nil {
		log.Fatal(err)
	}
}
