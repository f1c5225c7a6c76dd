// Starts a thread and then a process, each of which prints a line.
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

extern char **environ;

static void *speak(void *line) {
	puts(line);
	fflush(stdout);
	return NULL;
}

int main(void) {
	pthread_t thread;
	if (pthread_create(&thread, NULL, speak, "thread") || pthread_join(thread, NULL))
		return 1;
	pid_t child;
	int status;
	char *argv[] = {"echo", "process", NULL};
	return posix_spawnp(&child, argv[0], NULL, NULL, argv, environ) || waitpid(child, &status, 0) < 0 || status;
}
