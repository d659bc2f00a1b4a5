#include "placeholder.hpp"

std::vector<int> expected_placeholder(std::vector<int> values, int factor) {
  for (int& value : values) value *= factor;
  return values;
}
