/** Spends a while in compiled and interpreted methods, and prints its pid. */
public class Shop {
	static long price(long x) {
		for (int i = 0; i < 20000; i++)
			x = x * 31 + (x >>> 7);
		return x;
	}

	static long total(long x) {
		for (int i = 0; i < 30000; i++)
			x += price(x);
		return x;
	}

	public static void main(String[] arguments) {
		System.out.println(total(1) != 0 ? ProcessHandle.current().pid() : 0);
	}
}
