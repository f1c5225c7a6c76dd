package main

func auditVerbs() []verb { return nil }

func (*invocation) checkReportApart() error { return nil }
