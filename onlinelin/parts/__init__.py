"""Pure maths, compiled by Numba. No part knows of ids, clocks, stores or specs."""
