package photo

import (
	"bufio"
	"errors"
	"fmt"
	"image"
	_ "image/jpeg" // the formats whose headers Check reads
	_ "image/png"
	"io"
	"os"

	_ "golang.org/x/image/bmp"
	_ "golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"
)

// MaxPixels is the size of the largest photo that pluckd opens.
const MaxPixels = 120_000_000

var errTruncated = errors.New("the file is cut short")

// Check refuses a file that is no image, is too large, or is cut short. OpenCV would decode a cut JPEG without
// an error, and fill the rest with grey.
func Check(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := check(file); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func check(file *os.File) error {
	header, format, err := image.DecodeConfig(file)
	if err != nil {
		return fmt.Errorf("not a readable JPEG, PNG, BMP, TIFF or WebP image (%w)", err)
	}
	if int64(header.Width)*int64(header.Height) > MaxPixels {
		return fmt.Errorf("%dx%d is more than the limit of %d megapixels", header.Width, header.Height, MaxPixels/1_000_000)
	}
	ending, ok := map[string]string{"jpeg": "\xff\xd9", "png": "IEND\xae\x42\x60\x82"}[format]
	if !ok {
		return nil // the other formats' decoders notice
	}
	last := make([]byte, len(ending))
	if _, err := file.Seek(-int64(len(last)), io.SeekEnd); err != nil {
		return err
	}
	if _, err := io.ReadFull(file, last); err != nil || string(last) == ending {
		return err
	}
	// Phones append data of their own after the end marker, so only decoding tells such a file from a cut one.
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	if _, _, err := image.Decode(bufio.NewReader(file)); err != nil {
		return fmt.Errorf("%w (%w)", errTruncated, err)
	}
	return nil
}
