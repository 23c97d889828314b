/* Functions that compilers give several symbols. It prints how often each body ran. */
#include <cstdio>

#define APART __attribute__((noinline))

struct Counts {
	int built, ended, shared_built, shared_ended, served, nodes;
};
extern Counts counts;

struct Base {
	virtual ~Base();
	long pad = 0;
};

struct Service {
	virtual ~Service();
	virtual void serve() = 0;
};

/* Through a Service, its destructor and serve are reached by thunks. */
struct Conn : Base, Service {
	APART Conn();
	APART ~Conn() override;
	APART void serve() override;
};

/* A virtual base makes the complete and the base variants differ. */
struct Shared : virtual Base {
	APART Shared();
	APART ~Shared() override;
};

struct Leaf : Shared {
	~Leaf() override;
};

/* Each variant calls the others for real, on the next node. */
struct Node {
	APART virtual ~Node();
	Node *next = nullptr;
};

#ifndef ONLY_MAIN
Counts counts;

Base::~Base() = default;
Service::~Service() = default;
Leaf::~Leaf() = default;

Conn::Conn()
{
	counts.built++;
}

Conn::~Conn()
{
	counts.ended++;
}

void Conn::serve()
{
	counts.served++;
}

Shared::Shared()
{
	counts.shared_built++;
}

Shared::~Shared()
{
	counts.shared_ended++;
}

Node::~Node()
{
	counts.nodes++;
	delete next;
}
#endif

#ifndef ONLY_CLASSES
int main()
{
	for (int i = 0; i < 100; i++) {
		Base *volatile by_base = new Conn;
		Service *volatile by_service = new Conn;
		Base *volatile shared = i % 4 ? new Shared : new Leaf;
		Node *volatile list = new Node;
		Conn on_stack;

		list->next = new Node;
		by_service->serve();
		on_stack.serve();
		delete by_base;
		delete by_service;
		delete shared;
		delete list;
	}
	printf("Conn::Conn %d\nConn::~Conn %d\nConn::serve %d\n", counts.built, counts.ended,
	       counts.served);
	printf("Shared::Shared %d\nShared::~Shared %d\nNode::~Node %d\n", counts.shared_built,
	       counts.shared_ended, counts.nodes);
}
#endif
