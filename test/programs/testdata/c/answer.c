void *answer(void *value)
{
	*(int *)value = 42;
	return value;
}
