check: app
	./app

app: main.o answer.o
	$(CC) -pthread -o $@ $^
