package main

func reviewVerbs() []verb { return nil }
