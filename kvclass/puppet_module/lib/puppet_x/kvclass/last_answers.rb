# frozen_string_literal: true

require_relative 'cache'

module PuppetX
  module Kvclass
    # Which copies stand in for a gateway, by the rules of kvclass/host/last_answers.py.
    # A mark is a reply's X-Kvclass-Store: the store's id, then "; empty" if nothing is declared.
    class LastAnswers
      FORM = 'puppet'
      STORE_OF_URL = 'store'

      def initialize(settings)
        @cache = Cache.new(settings.cache_dir)
        @url = settings.url
      end

      def keep(name, text, mark)
        store, = read_mark(mark)
        @cache.write(FORM, name, text, store)
        note_store(store)
      end

      # After a 404. A copy that another store gave stays.
      def drop(name, mark)
        store, empty = read_mark(mark)
        giver = @cache.usable(FORM, name)&.store || store
        @cache.drop(FORM, name) if giver == store || (giver.empty? && !empty)
        note_store(store) unless empty
      end

      def read(name)
        copy = @cache.read(FORM, name)
        return copy if copy.store.empty? || [nil, copy.store].include?(last_store)

        raise IOError, "the copy for #{name} is from another store than #{@url} last served"
      end

      private

      def last_store
        @cache.read(STORE_OF_URL, @url).text
      rescue Errno::ENOENT
        nil # A gateway that has moved keeps its copies.
      end

      def note_store(store)
        @cache.write(STORE_OF_URL, @url, store) unless store.empty?
      end

      def read_mark(mark)
        store, state = mark.to_s.split(';', 2).map(&:strip)
        [store.to_s, state == 'empty']
      end
    end
  end
end
