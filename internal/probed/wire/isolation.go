package wire

import (
	"path"
	"slices"
	"time"
)

// Sandbox is the file from which "probe sandbox" makes a root folder that holds nothing of the machine but Mounts and Links.
type Sandbox struct {
	// Stage is an empty folder to make it in.
	Stage  string
	Mounts []Mount
	Links  map[string]string
	// Masks are files and folders to cover with empty ones.
	Masks      []string
	CutNetwork bool
}

// Mount puts Source at Target: as the upper layer of an overlay if there is a Work folder, else in Target's place.
// With no Source the machine's own Target is shown, and what is written to it is thrown away.
type Mount struct {
	Target, Source, Work string
	// Built holds the files as stack.build left them. In an overlay it is the layer between Target and Source.
	Built    string
	ReadOnly bool
	// Empty puts a new, empty folder there instead.
	Empty bool
}

// Stale is a folder of built output that is older than one of its sources. Its paths are relative to the checkout.
type Stale struct {
	Output string
	// Newest is the output's newest file, of that Size, which was Made before Source was edited.
	Newest, Source string
	Size           int64
	Made           time.Time
	// Build is the command that probably makes the output, and Advice what to tell the user if the target runs it.
	Build, Advice string
}

// IsBuilt reports whether a file in a folder of output is code, as opposed to a log or a build's own notes.
func IsBuilt(file string) bool {
	return slices.Contains([]string{".js", ".mjs", ".cjs", ".html", ".css", ".py", ".pyc"}, path.Ext(file))
}

// Survey asks "probe survey" where an image keeps the checkout's files.
type Survey struct {
	Root      string
	Landmarks []Landmark
	Hide      []string
	// Digests maps the base name of each file that the checkout hides to the digests that it has there.
	Digests map[string][]string
	// Stale is output whose copies are to be looked for.
	Stale []Stale
	// Skip is the probe's own folder.
	Skip string
}

// Landmark is a glob pattern, relative to the checkout, that marks a folder as holding it.
type Landmark struct {
	Glob string
	// Size, unless it is zero, is what the file must measure.
	Size int64
}

// Candidate is a folder of an image, and how many landmarks it has: in all, and below its top level.
type Candidate struct {
	Dir           string
	Score, Nested int
}

// Surveyed is the answer to a Survey.
type Surveyed struct {
	// Best is the folder with the most nested landmarks, and Root where that is a tie.
	Root, Best Candidate
	// Matched holds the patterns that name something under Root.
	Matched map[string]bool
	// Copies are the files, anywhere in the image, that equal a hidden one and that no pattern names.
	Copies []string
	// Stale is the output that the image has a copy of, with the copy as its Output.
	Stale []Stale
}
