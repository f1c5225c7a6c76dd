#include <pthread.h>
#include <stdio.h>

void *answer(void *value);

int main(void)
{
	int value = 0;
	pthread_t thread;

	if (pthread_create(&thread, NULL, answer, &value) != 0 || pthread_join(thread, NULL) != 0)
		return 1;
	printf("a thread says %d, in %zu bits\n", value, 8 * sizeof(void *));
	return 0;
}
