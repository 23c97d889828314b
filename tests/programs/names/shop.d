module shop;
import core.stdc.stdlib;

__gshared void* keep;

void makeNode(int size) { keep = malloc(size); }
void makeList(T)(T size) { keep = malloc(size); }
struct Cart { void add(int size) const { keep = malloc(size); } }

void main()
{
	foreach (i; 0 .. 100) makeNode(24);
	foreach (i; 0 .. 200) makeList!int(24);
	foreach (i; 0 .. 300) Cart().add(24);
}
