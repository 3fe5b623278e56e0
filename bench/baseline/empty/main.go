// Command empty exits at once: the least that a Go process costs.
package main

func main() {}
