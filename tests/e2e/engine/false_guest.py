#!/usr/bin/python3
# A template whose first guest says what is in the file `frames` beside this one. After that it is the real template.
import json, os, signal, socket, struct, sys

here = os.path.dirname(sys.argv[0])
requests = socket.socket(fileno=os.dup(1))
_, (guest,), _, _ = socket.recv_fds(requests, 1, 1)
if os.fork() == 0:
    with open(f"{here}/frames.pid", "w") as file:
        file.write(str(os.getpid()))
    name = json.dumps({"forked": os.getpid()}).encode()
    os.write(guest, struct.pack("<I", len(name)) + name + open(f"{here}/frames", "rb").read())
    signal.pause()
os.close(guest)
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
os.execv(f"{here}/real", sys.argv)
