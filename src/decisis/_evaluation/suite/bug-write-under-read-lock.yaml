format: 1
about: A read path starts to write, and keeps its read lock.
repository: {shared: repositories/relay.yaml}
change:
  message: Count how often each link is followed
  edits:
    - {path: store.go, old: "\tlinks map[string]string\n", new: "\tlinks map[string]string\n\thits  map[string]int\n"}
    - {path: store.go, old: "map[string]string{}}", new: "map[string]string{}, hits: map[string]int{}}"}
    - path: store.go
      old: "\treturn target, nil\n}\n"
      new: |
        	s.hits[key]++
        	return target, nil
        }

        func (s *Store) Hits(key string) int {
        	s.mu.RLock()
        	defer s.mu.RUnlock()
        	return s.hits[key]
        }
expected:
  - {path: store.go, quote: "s.hits[key]++", note: Concurrent requests write the map under a read lock.}
