package browser

import (
	"bytes"
	"context"
	"image"
	"image/draw"
	"image/png"
	"math"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/domsnapshot"
	"github.com/chromedp/chromedp"

	"github.com/thothcheck/thothcheck/internal/platform/secret"
)

// maxShots is how often a picture is taken again because a secret moved meanwhile. After that, all of it is covered.
const maxShots = 5

// Screenshot returns a PNG of what the window shows, with a black box over each text, field or frame that holds one of the
// secrets or a credential. The boxes are painted on the picture, so the page neither changes nor learns a secret.
func (p *Page) Screenshot(ctx context.Context, secrets []string) (picture []byte, err error) {
	var known secret.Known
	known.Add(secrets...)
	err = p.within(ctx, func(ctx context.Context) error {
		before, err := secretBoxes(ctx, &known)
		for shot := 0; err == nil && shot < maxShots; shot++ {
			if picture, err = chromedp.Run(ctx, chromedp.CaptureScreenshot()); err != nil {
				break
			}
			var after []image.Rectangle
			if after, err = secretBoxes(ctx, &known); err == nil && slices.Equal(before, after) {
				picture, err = covered(picture, after...)
				return err
			}
			before = after
		}
		if err == nil {
			picture, err = covered(picture, image.Rect(0, 0, math.MaxInt32, math.MaxInt32))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return picture, nil
}

func covered(picture []byte, boxes ...image.Rectangle) ([]byte, error) {
	if len(boxes) == 0 {
		return picture, nil
	}
	shown, err := png.Decode(bytes.NewReader(picture))
	if err != nil {
		return nil, err
	}
	canvas := image.NewRGBA(shown.Bounds())
	draw.Draw(canvas, canvas.Bounds(), shown, image.Point{}, draw.Src)
	for _, box := range boxes {
		draw.Draw(canvas, box, image.Black, image.Point{}, draw.Src)
	}
	var out bytes.Buffer
	err = png.Encode(&out, canvas)
	return out.Bytes(), err
}

// snapshot is the page's documents as the browser has laid them out, shadow trees and frames included.
type snapshot struct {
	domsnapshot.CaptureSnapshotResult
	known *secret.Known
}

func secretBoxes(ctx context.Context, known *secret.Known) ([]image.Rectangle, error) {
	taken, err := chromedp.Call(ctx, domsnapshot.CaptureSnapshot, domsnapshot.CaptureSnapshotParams{ComputedStyles: []string{"display"}})
	if err != nil {
		return nil, err
	}
	return snapshot{taken, known}.boxes(0), nil
}

func (s snapshot) text(index domsnapshot.StringIndex) string {
	if index < 0 {
		return ""
	}
	return s.Strings[index]
}

func (s snapshot) isSecret(index domsnapshot.StringIndex) bool {
	return len(s.known.Find(s.text(index)))+len(secret.Credentials(s.text(index))) > 0
}

// boxes lists the places in the window where a document shows a secret.
func (s snapshot) boxes(index int64) (boxes []image.Rectangle) {
	document := s.Documents[index]
	holders := s.holders(document)
	// A secret may run over several elements, as it does under syntax highlighting.
	var whole strings.Builder
	starts := []int{0}
	for _, text := range document.Layout.Text {
		whole.WriteString(s.text(text))
		starts = append(starts, whole.Len())
	}
	spans := s.known.Find(whole.String())
	for i, node := range document.Layout.NodeIndex {
		overlaps := func(span secret.Span) bool { return max(span.Start, starts[i]) < min(span.End, starts[i+1]) }
		if holders[node] || s.isSecret(document.Layout.Text[i]) || slices.ContainsFunc(spans, overlaps) {
			bounds := document.Layout.Bounds[i]
			x, y := bounds[0]-document.ScrollOffsetX, bounds[1]-document.ScrollOffsetY
			boxes = append(boxes, image.Rect(int(x), int(y), int(x+bounds[2]), int(y+bounds[3])).Inset(-2))
		}
	}
	return boxes
}

// holders marks the nodes that have a secret for their text or their value, and the frames that may show one.
func (s snapshot) holders(document *domsnapshot.DocumentSnapshot) map[int64]bool {
	nodes, holders := document.Nodes, map[int64]bool{}
	for i, value := range nodes.NodeValue {
		node, name := int64(i), s.text(nodes.NodeName[i])
		// A frame of another site is not in the snapshot.
		holders[node] = s.isSecret(value) || name == "IFRAME"
		for attribute := range slices.Chunk(nodes.Attributes[i], 2) {
			if slices.Contains([]string{"placeholder", "alt", "label"}, s.Strings[attribute[0]]) {
				holders[node] = holders[node] || s.isSecret(domsnapshot.StringIndex(attribute[1]))
			}
		}
	}
	for _, values := range []*domsnapshot.RareStringData{nodes.InputValue, nodes.TextValue} {
		for i, node := range values.Index {
			holders[node] = holders[node] || s.isSecret(values.Value[i])
		}
	}
	for i, node := range nodes.ContentDocumentIndex.Index {
		holders[node] = len(s.boxes(nodes.ContentDocumentIndex.Value[i])) > 0
	}
	// A list draws its options itself. Children come after their parents.
	for node, parent := range slices.Backward(nodes.ParentIndex) {
		if holders[int64(node)] && parent >= 0 && slices.Contains([]string{"OPTION", "OPTGROUP", "SELECT"}, s.text(nodes.NodeName[parent])) {
			holders[parent] = true
		}
	}
	return holders
}
