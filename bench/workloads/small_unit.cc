#include <map>
int main(int count, char **) { std::map<int, int> m; m[count] = 1; return m[0]; }
