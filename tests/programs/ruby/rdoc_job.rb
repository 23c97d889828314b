# A real job: RDoc over a part of the standard library.
require "rdoc/rdoc"
require "tmpdir"

SOURCES = %w[shellwords.rb ostruct.rb].map { File.join(RbConfig::CONFIG["rubylibdir"], _1) }

def work
  Dir.mktmpdir { RDoc::RDoc.new.document(["--quiet", "--ri", "--op", "#{_1}/ri", *SOURCES]) }
end
