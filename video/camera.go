package video

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

func isCamera(input string) bool {
	return strings.HasPrefix(input, "camera:") || strings.HasPrefix(input, "/dev/video") || strings.HasPrefix(input, "/dev/v4l/")
}

// cameraArguments names a camera to ffmpeg: by its number, its device or, on Windows and macOS, its name.
func cameraArguments(ctx context.Context, camera string) ([]string, error) {
	number, err := strconv.Atoi(camera)
	switch runtime.GOOS {
	case "darwin":
		return []string{"-f", "avfoundation", "-framerate", "30", "-i", camera + ":none"}, nil
	case "windows":
		if err == nil {
			list, err := ffmpegCommand(ctx, "-list_devices", "true", "-f", "dshow", "-i", "none")
			if err != nil {
				return nil, err
			}
			log, _ := list.CombinedOutput() // it always fails, after the list
			names := regexp.MustCompile(`"(.+)" \(video`).FindAllSubmatch(log, -1)
			if number < 0 || number >= len(names) {
				return nil, fmt.Errorf("no such camera: there are %d", len(names))
			}
			camera = string(names[number][1])
		}
		return []string{"-f", "dshow", "-i", "video=" + camera}, nil
	}
	if err == nil {
		camera = "/dev/video" + camera
	}
	if _, err := os.Stat(camera); err != nil || !strings.HasPrefix(camera, "/") {
		return nil, fmt.Errorf("no such camera: there is no device %s", camera)
	}
	return []string{"-f", "v4l2", "-i", camera}, nil
}
