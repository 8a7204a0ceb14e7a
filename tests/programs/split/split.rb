# usage: split.rb METHOD SECONDS. `outer` spends 75% of its time in hot_a and 25% in hot_b.

def hot_a(size)
  n = x = 0
  x = (x + n) % 1009 while (n += 1) < size
end

def hot_b(size)
  n = x = 0
  x = (x + n) % 1009 while (n += 1) < size
end

def outer
  size = rand(10_000..30_000) # or samples might keep step with it
  hot_a(3 * size)
  hot_b(size)
end

def a3 = 1
def a2 = a3
def a1 = a2
def b3 = 2
def b2 = [0].sort_by { b3 }
def b1 = b2

# Only aN calls aN+1, and only bN calls bN+1.
def chains
  1000.times do
    a1
    b1
  end
end

def threaded = Thread.new { 50.times { outer } }.join
def suspended = Fiber.new { 50.times { outer } }.resume
def waiting = $stdin.read.then { exit }

def main(name, seconds)
  puts "ready"
  $stdout.flush
  finish = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) + seconds
  send(name) while Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID) < finish
end

main(ARGV[0], ARGV[1].to_f)
