import asyncio
import multiprocessing
import sys
import time
import unittest
from multiprocessing.shared_memory import SharedMemory


class Example(unittest.TestCase):
    def test_venv(self):
        import pip

        self.assertNotEqual(sys.prefix, sys.base_prefix)
        self.assertTrue(pip.__file__.startswith(sys.prefix))

    def test_asyncio(self):
        async def work():
            await asyncio.to_thread(time.sleep, 0.01)
            child = await asyncio.create_subprocess_exec("echo", "hello", stdout=asyncio.subprocess.PIPE)
            return (await child.communicate())[0]

        self.assertEqual(asyncio.run(work()), b"hello\n")

    def test_pools(self):
        for method in ("fork", "spawn", "forkserver"):
            with self.subTest(method), multiprocessing.get_context(method).Pool(2) as pool:
                self.assertEqual(pool.map(abs, [-1, -2]), [1, 2])

    def test_shared_memory(self):
        size = 128 << 20
        memory = SharedMemory(create=True, size=size)
        self.addCleanup(memory.unlink)
        self.addCleanup(memory.close)
        memory.buf[:] = b"x" * size
        self.assertEqual(memory.buf[size - 1], ord("x"))
