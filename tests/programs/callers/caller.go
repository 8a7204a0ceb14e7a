package main

// #cgo LDFLAGS: ./bare.so
// void enter(void);
import "C"

func main() {
	C.enter()
}
