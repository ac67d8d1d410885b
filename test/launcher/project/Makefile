CFLAGS = -O2 -g -fenable-matrix -MMD -Wall -Werror
CXXFLAGS = $(CFLAGS)

filter: main.o product.o covariance.o
	$(CXX) $(CXXFLAGS) $^ -o $@

-include *.d
