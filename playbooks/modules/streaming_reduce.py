import sys
from itertools import groupby

pairs = (line.split(b"\t") for line in sys.stdin.buffer)
for word, same in groupby(pairs, lambda pair: pair[0]):
    sys.stdout.buffer.write(b"%s\t%d\n" % (word, sum(int(count) for _, count in same)))
