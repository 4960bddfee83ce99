# Finds librouse under the prefix that `rouse` is installed in, or wherever pkg-config looks.
prefix := $(dir $(realpath $(shell command -v rouse)))..
places := $(wildcard $(prefix)/lib*/pkgconfig/rouse.pc $(prefix)/lib/*/pkgconfig/rouse.pc)
package := $(firstword $(places) rouse)

CFLAGS ?= -O2 -g -Wall -Wextra
CPPFLAGS += $(shell pkg-config --cflags $(package))
LDLIBS += $(shell pkg-config --libs $(package))

# Workers start with a clean environment, so LD_LIBRARY_PATH would not reach them.
LDFLAGS += -Wl,-rpath,$(shell pkg-config --variable=libdir $(package))

hello: hello.c
