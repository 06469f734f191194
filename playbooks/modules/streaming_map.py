import sys
from collections import Counter

counts = Counter(word for line in sys.stdin.buffer for word in line.split())
sys.stdout.buffer.writelines(b"%s\t%d\n" % pair for pair in counts.items())
