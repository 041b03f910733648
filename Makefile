# Each target sets up what it needs in .venv. The ROS 2 wheels are for x86-64 Linux, Python 3.10
# to 3.12, and serve the demo and the tests only: a robot uses its own ROS.
PYTHON ?= python3
VENV ?= .venv
ROS ?= kilted
BIN := $(VENV)/bin

.PHONY: demo test lint benchmark model clean

demo: $(VENV)/.demo
	$(BIN)/tc-perception demo --live

test: $(VENV)/.dev $(VENV)/.tf2 .egl
	PYTHONPATH=$${PYTHONPATH:+$$PYTHONPATH:}$(abspath $(VENV))/tf2 $(BIN)/python -m pytest $(TESTS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.dev
	$(BIN)/python -m benchmarks.speed

model: $(VENV)/.demo
	scratch=$$(mktemp -d) && $(BIN)/tc-perception demo --keep $$scratch \
	    && cp $$scratch/door.tcm models/demo.tcm && rm -r $$scratch

clean:
	rm -rf $(VENV) build install log

$(VENV)/.demo: setup.py requirements/$(ROS).txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --requirement requirements/$(ROS).txt --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.demo requirements/dev.txt
	$(BIN)/pip install --quiet --requirement requirements/dev.txt --editable '.[starter,test]'
	touch $@

# There is no wheel of tf2_msgs. Building it needs gcc, g++ and Python's headers.
$(VENV)/.tf2: $(VENV)/.dev tools/make_tf2_msgs.py
	$(BIN)/python tools/make_tf2_msgs.py $(VENV)/tf2 > /dev/null
	touch $@

# The simulator renders through EGL, which pip cannot install.
.PHONY: .egl
.egl:
	@test -e /usr/share/glvnd/egl_vendor.d/50_mesa.json -a -n "$$(/sbin/ldconfig -p | grep libEGL.so.1)" || { \
	    echo "Installing EGL and Mesa for the simulator's tests."; \
	    as_root=$$(test "$$(id -u)" = 0 || echo sudo); \
	    $$as_root apt-get update -qq && $$as_root apt-get install -y -qq libegl1 libegl-mesa0 libgl1-mesa-dri; }
