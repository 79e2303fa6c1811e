// Package survey runs the networks over pictures at rest, with no tool: the commands detect and eval.
package survey

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"sync"

	"github.com/pluckd/pluckd/camera"
	"github.com/pluckd/pluckd/camera/photo"
	"github.com/pluckd/pluckd/camera/video"
)

// picture is one image to look at, or the reason that it cannot be read.
type picture struct {
	camera.Frame
	path   string
	number *int    // within a video
	labels []uint8 // its true masks, if they were asked for
	err    error
}

// A loader fills in the next picture. One that has more to give returns true.
type loader func(*picture) (more bool)

func photoLoader(path string) loader {
	return func(p *picture) bool {
		p.path, p.err = path, video.ReadPhoto(path, &p.Frame)
		return false
	}
}

// loaders returns the pictures of a photo, a video, a folder or an RGB-D folder. A photo that lies in an RGB-D
// folder comes with its depth.
func loaders(input string, withMasks bool) ([]loader, error) {
	info, err := os.Stat(input)
	if err != nil {
		return nil, err
	}
	dir, only := input, ""
	if colour := filepath.Dir(input); !info.IsDir() {
		dir, only = filepath.Join(colour, ".."), filepath.Base(input)
		if _, err := os.Stat(filepath.Join(dir, "camera.yaml")); filepath.Base(colour) != "color" || err != nil {
			return fileLoaders(input, withMasks)
		}
	}
	folder, err := video.OpenFolder(dir, 1)
	if err != nil {
		return nil, err
	}
	var masks []string
	if withMasks {
		if masks, err = folder.MaskFiles(); err != nil {
			return nil, fmt.Errorf("--given-masks: %w", err)
		}
	}
	var all []loader
	for i, path := range folder.Colour {
		if only != "" && filepath.Base(path) != only {
			continue
		}
		all = append(all, func(p *picture) bool {
			if p.path, p.err = path, folder.Load(i, &p.Frame); p.err == nil && withMasks {
				p.labels, p.err = video.ReadMasks(masks[i], &p.Frame)
			}
			return false
		})
	}
	if all == nil {
		return fileLoaders(input, withMasks)
	}
	return all, nil
}

func fileLoaders(path string, withMasks bool) ([]loader, error) {
	if withMasks {
		return nil, fmt.Errorf("%s: --given-masks needs an RGB-D folder with masks/", path)
	}
	if photo.Is(path) || photo.Check(path) == nil {
		return []loader{photoLoader(path)}, nil
	}
	var file *video.File
	count := 0
	return []loader{func(p *picture) bool {
		if p.path = path; file == nil {
			if file, p.err = video.OpenFile(path, 30); p.err != nil {
				return false
			}
		}
		p.number, p.err = new(count), file.Read(&p.Frame)
		if count++; p.err != nil {
			_ = file.Close() // only read from
		}
		return p.err == nil
	}}, nil
}

// pictures decodes one picture ahead of the one being looked at. Each is valid until the next.
func pictures(ctx context.Context, all []loader) iter.Seq[*picture] {
	return func(yield func(*picture) bool) {
		ctx, cancel := context.WithCancel(ctx)
		ready := make(chan *picture)
		var decoder sync.WaitGroup
		defer decoder.Wait()
		defer cancel()
		decoder.Go(func() {
			defer close(ready)
			var buffers [2]picture
			for n, rest := 0, all; len(rest) > 0 && ctx.Err() == nil; {
				p := &buffers[n%2]
				*p = picture{Frame: p.Frame}
				if more := rest[0](p); !more {
					rest = rest[1:]
				}
				if errors.Is(p.err, io.EOF) && p.number != nil {
					continue
				}
				select {
				case ready <- p:
					n++
				case <-ctx.Done():
				}
			}
		})
		for p := range ready {
			if !yield(p) {
				return
			}
		}
	}
}
