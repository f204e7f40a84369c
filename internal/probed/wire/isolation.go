package wire

// Sandbox is the file from which "probe sandbox" sets up a local stack's namespaces.
type Sandbox struct {
	Mounts []Mount
	// Masks are files and folders to cover with empty ones.
	Masks []string
	// RunDir stays in reach, even if it lies under a mount.
	RunDir     string
	CutNetwork bool
}

// Mount puts Source at Target: as the upper layer of an overlay if there is a Work folder, else in Target's place.
type Mount struct{ Target, Source, Work string }

// Survey asks "probe survey" where an image keeps the checkout's files.
type Survey struct {
	Root      string
	Landmarks []Landmark
	Hide      []string
	// Digests maps the base name of each file that the checkout hides to the SHA-256 digests that it has there.
	Digests map[string][]string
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
}
