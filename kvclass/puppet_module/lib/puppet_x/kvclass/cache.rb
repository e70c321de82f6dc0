# frozen_string_literal: true

require 'digest'
require 'fileutils'
require 'securerandom'
require_relative 'gateway'

module PuppetX
  module Kvclass
    # One file for each answer, in the format of kvclass/host/cache.py.
    class Cache
      # A file's time of change is when it was last confirmed.
      Copy = Struct.new(:text, :store, :time)
      FAILURES = [IOError, SystemCallError].freeze
      LONGEST_FILE_NAME = 200

      def initialize(folder)
        @folder = folder
      end

      def read(form, name)
        check_folder
        key = key(form, name)
        File.open(path(key), File::RDONLY | File::NONBLOCK, binmode: true) do |file|
          check_file(path(key))
          first = file.gets.to_s
          copy = Copy.new(file.read.force_encoding('UTF-8'), first.split[3].to_s, file.mtime)
          first == label(key, copy) ? copy : raise(IOError, "#{path(key)} is damaged")
        end
      end

      def usable(form, name)
        read(form, name)
      rescue *FAILURES
        nil
      end

      def write(form, name, text, store = '')
        key = key(form, name)
        held = usable(form, name)
        return File.utime(nil, nil, path(key)) if held&.text == text && held.store == store

        FileUtils.mkdir_p(@folder, mode: 0o700)
        check_folder
        replace(path(key), label(key, Copy.new(text, store)), text)
      end

      def drop(form, name)
        File.unlink(path(key(form, name)))
      rescue Errno::ENOENT, Errno::ENOTDIR
        nil
      end

      private

      def replace(path, *parts)
        draft = File.join(@folder, ".draft-#{SecureRandom.hex(8)}")
        File.open(draft, File::WRONLY | File::CREAT | File::EXCL, 0o600, binmode: true) do |file|
          parts.each { |part| file.write(part) }
          file.fsync
        end
        File.rename(draft, path)
      rescue *FAILURES
        FileUtils.rm_f([draft, path]) # The old copy is no longer the last answer.
        raise
      end

      def check_folder
        return if [0, Process.euid].include?(File.stat(@folder).uid)

        raise IOError, "#{@folder} belongs to another user"
      end

      def check_file(path)
        status = File.lstat(path)
        raise IOError, "#{path} belongs to another user" unless status.uid == Process.euid
        return if status.file? && status.mode.nobits?(0o022)

        raise IOError, "#{path} is not a file that only its owner can change"
      end

      # All spellings of a node's name share a copy, as they share the node.
      def key(form, name)
        "#{form}+#{Kvclass.quote(name.chomp('.')).downcase}"
      end

      def path(key)
        key = "#{key[0, 100]}+#{Digest::SHA256.hexdigest(key)}" if key.size > LONGEST_FILE_NAME
        File.join(@folder, key)
      end

      # The first line, which gives away a file that was cut short or renamed.
      def label(key, copy)
        "#{"# #{key} #{copy.text.bytesize} #{copy.store}".rstrip}\n"
      end
    end
  end
end
