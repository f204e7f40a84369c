// Command toy is the backend of the stack's own tests. It runs the commands that are posted to it.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) == 3 && os.Args[1] == "dial" {
		if _, err := net.Dial("tcp", os.Args[2]); err != nil {
			log.Fatal(err)
		}
		return
	}
	if len(os.Args) > 1 {
		fmt.Printf("uid=%d args=%s\n", os.Getuid(), strings.Join(os.Args[1:], ","))
		return
	}
	http.HandleFunc("GET /health", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") != os.Getenv("KEY") {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	http.HandleFunc("GET /env", func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(os.Environ()) })
	http.HandleFunc("POST /run", run)
	fmt.Print("toy is up, with no newline")
	server := http.Server{Addr: "127.0.0.1:" + os.Getenv("PORT"), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func run(w http.ResponseWriter, r *http.Request) {
	var argv []string
	if err := json.NewDecoder(r.Body).Decode(&argv); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var stdout, stderr strings.Builder
	cmd := exec.Command(os.ExpandEnv(argv[0]), argv[1:]...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if r.URL.Query().Has("scrub") {
		cmd.Env = []string{}
	}
	if err := cmd.Run(); cmd.ProcessState == nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	exit := cmd.ProcessState.ExitCode()
	if status := cmd.ProcessState.Sys().(syscall.WaitStatus); status.Signaled() {
		exit = 128 + int(status.Signal())
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"stdout": stdout.String(), "stderr": stderr.String(), "exit": exit, "pid": cmd.Process.Pid})
}
