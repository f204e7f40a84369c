package stack

import (
	"archive/tar"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path"
)

// probeVolume is where the containers of a run share one copy of the probe, and so its memory.
const probeVolume = probeDir + "/shared"

// probeArchive is a container's boot file, which only root can read, and its probe: a link to the
// executable in that folder, and with an arch the executable too. Close it to end its writer.
func probeArchive(folder, arch string, boot any) (io.ReadCloser, error) {
	var executable *os.File
	if arch != "" {
		installed, err := probePath(arch)
		if err != nil {
			return nil, err
		}
		if executable, err = os.Open(installed); err != nil {
			return nil, err
		}
	}
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(writeProbe(tar.NewWriter(writer), folder, executable, boot)) }()
	return reader, nil
}

func writeProbe(archive *tar.Writer, folder string, executable *os.File, boot any) (err error) {
	add := func(header tar.Header, content io.Reader) {
		if header.Name = header.Name[1:]; err == nil {
			err = archive.WriteHeader(&header)
		}
		if err == nil && content != nil {
			_, err = io.Copy(archive, content)
		}
	}
	text, _ := json.Marshal(boot)
	actual := path.Join(folder, "thothcheck-probe")
	add(tar.Header{Name: probeDir + "/", Mode: 0o755}, nil)
	add(tar.Header{Name: probeDir + "/boot.json", Mode: 0o600, Size: int64(len(text))}, bytes.NewReader(text))
	add(tar.Header{Name: probeDir + "/probe", Typeflag: tar.TypeSymlink, Linkname: actual}, nil)
	if executable != nil {
		defer func() { _ = executable.Close() }()
		info, err := executable.Stat()
		if err != nil {
			return err
		}
		add(tar.Header{Name: actual, Mode: 0o755, Size: info.Size()}, executable)
	}
	if err != nil {
		return err
	}
	return archive.Close()
}
