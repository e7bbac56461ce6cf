module github.com/darknet/darknet

go 1.26
