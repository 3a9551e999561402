format: 1
about: A small Go service, with no recorded decisions.
files:
  go.mod: |
    module example.com/relay

    go 1.22
  store.go: |
    package relay

    import (
    	"errors"
    	"sync"
    )

    var ErrNotFound = errors.New("not found")

    // Store is shared by all request handlers.
    type Store struct {
    	mu    sync.RWMutex
    	links map[string]string
    }

    func NewStore() *Store {
    	return &Store{links: map[string]string{}}
    }

    func (s *Store) Put(key, target string) {
    	s.mu.Lock()
    	defer s.mu.Unlock()
    	s.links[key] = target
    }

    func (s *Store) Get(key string) (string, error) {
    	s.mu.RLock()
    	defer s.mu.RUnlock()
    	target, ok := s.links[key]
    	if !ok {
    		return "", ErrNotFound
    	}
    	return target, nil
    }
  handler.go: |
    package relay

    import "net/http"

    func Redirect(store *Store) http.HandlerFunc {
    	return func(w http.ResponseWriter, r *http.Request) {
    		target, err := store.Get(r.PathValue("key"))
    		if err == ErrNotFound {
    			http.NotFound(w, r)
    			return
    		}
    		if err != nil {
    			http.Error(w, "internal error", http.StatusInternalServerError)
    			return
    		}
    		http.Redirect(w, r, target, http.StatusFound)
    	}
    }
