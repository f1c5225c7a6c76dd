package main

func warmVerbs() []verb { return nil }
