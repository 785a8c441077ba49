"""Prints the milliseconds of warm cells through jupyter_client and ipykernel, for each line of input."""

import sys
import time

from jupyter_client.manager import start_new_kernel

manager, client = start_new_kernel()
for _ in sys.stdin:
    times = []
    for _ in range(50):
        start = time.perf_counter()
        client.execute_interactive("1+1", output_hook=lambda message: None)
        times.append(1000 * (time.perf_counter() - start))
    print(times, flush=True)
manager.shutdown_kernel(now=True)
