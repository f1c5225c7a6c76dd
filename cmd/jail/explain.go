package main

func explainVerbs() []verb { return nil }
