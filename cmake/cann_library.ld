/* A linker script that stands in for one of CANN's libraries. It links linsparse statically, so
   the program needs no library path when it runs. */
INPUT(../../liblinsparse_cann.a ../../liblinsparse.a -lstdc++ -lm -lpthread)
