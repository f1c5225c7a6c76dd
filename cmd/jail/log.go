package main

func auditVerbs() []verb { return nil }
