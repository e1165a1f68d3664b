import sys
from pathlib import Path

# The scripts beside the tests run as programs too, and import each other by name.
sys.path.append(str(Path(__file__).parent))

collect_ignore_glob = [] if sys.platform == "linux" else ["test_*.py"]
