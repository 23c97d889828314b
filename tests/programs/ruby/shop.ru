# A Rack application that counts its own work. SHOP_MOUNT says how the middleware is mounted.
require "rack/lint"
require "trapprof/middleware"

class Order; end

class Shop
  def initialize
    @seen = []
    @arrived = Queue.new
    @go_on = Queue.new
  end

  def checkout = 300.times { Order.new }
  def browse = 500.times { Order.new }
  def stream = 70.times { Order.new }

  def spin
    until_then = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + 0.05
    nil while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < until_then
  end

  def call(env)
    body = []
    case env["PATH_INFO"]
    when "/checkout" then checkout; @seen << "#{env["QUERY_STRING"]}:#{env["rack.input"].read}"
    when "/browse" then browse
    when "/spin" then spin
    when "/stream" then body = Enumerator.new { stream; _1 << "streamed" }
    when "/fail" then raise "out of stock"
    when "/wait" then checkout; @arrived << 1; @go_on.pop
    when "/arrived" then @arrived.pop
    when "/go_on" then @go_on << 1
    when "/seen" then body = [@seen.slice!(0..).join("\n")]
    end
    [200, { "content-type" => "text/plain", "x-from" => "shop" }, body]
  end
end

use Rack::Lint
case ENV.fetch("SHOP_MOUNT")
when "default" then use Trapprof::Middleware
when "token" then use Trapprof::Middleware, allow: ->(env) { env["HTTP_X_STAFF"] == "yes" }, max_times: 3
end
run Shop.new
