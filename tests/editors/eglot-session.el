;;; eglot-session.el --- Work on a project with Eglot  -*- lexical-binding: t -*-

;;; Commentary:

;; Run in the project's folder.  An error ends Emacs with a failing status.

;;; Code:

(require 'cl-lib)
(require 'eglot)

(defun eglot-session-await (what holds)
  "Serve the connection until HOLDS gives a value; WHAT names it."
  (let ((deadline (+ (float-time) 90)))
    (while (not (funcall holds))
      (when (> (float-time) deadline)
        (error "Never saw %s" what))
      (accept-process-output nil 0.05)))
  (message "saw %s" what))

(defun eglot-session-go-to (text)
  "Put point before the first TEXT."
  (goto-char (point-min))
  (search-forward text)
  (goto-char (match-beginning 0)))

(defun eglot-session-underlined ()
  "Send the edits as a pause in typing would, and list what is underlined."
  (eglot--signal-textDocument/didChange)
  (flymake-start)
  (mapcar (lambda (found)
            (buffer-substring-no-properties (flymake-diagnostic-beg found)
                                            (flymake-diagnostic-end found)))
          (cl-remove 'eglot-note (flymake-diagnostics) :key #'flymake-diagnostic-type)))

(defun eglot-session-files (items)
  "List the names of the files of the xref ITEMS."
  (sort (mapcar (lambda (item)
                  (file-name-nondirectory (xref-location-group (xref-item-location item))))
                items)
        #'string<))

(setq eglot-sync-connect 90
      eglot-connect-timeout 90
      eglot-confirm-server-edits nil
      jsonrpc-default-request-timeout 90)

(find-file "shop.cpp")
(eglot '(c++-mode) (cons 'transient default-directory) 'eglot-lsp-server '("clangd") '("cpp"))
(cl-assert (equal (plist-get (eglot--server-info (eglot-current-server)) :name) "cofferd"))
(cl-assert (equal (eglot-server-capable :positionEncoding) "utf-32"))

(eglot-session-go-to "books, 3")
(insert "x")
(eglot-session-await "the typo underlined" (lambda () (equal (eglot-session-underlined) '("xbooks"))))
(eglot-execute (eglot-current-server) (car (eglot-code-actions (point) (1+ (point)) "quickfix")))
(eglot-session-go-to "📦 */ int cost = postage(books, 3);")
(eglot-session-await "the underline go" (lambda () (null (eglot-session-underlined))))

(eglot-session-go-to "postage")
(let (hover)
  (eglot-hover-eldoc-function (lambda (text &rest _) (setq hover text)))
  (eglot-session-await "a hover" (lambda () hover))
  (cl-assert (string-search "What it costs to send" hover)))
(eglot-session-await
 "references in closed files"
 (lambda ()
   (equal (eglot-session-files (xref-backend-references 'eglot "postage"))
          '("parcel.cpp" "parcel.h" "quote.cpp" "shop.cpp"))))

(eglot-session-go-to "3);")
(delete-char 1)
(insert "books.zo")
(completion-at-point)
(eglot-session-go-to "📦 */ int cost = postage(books, books.zone);")

(eglot-session-go-to "  return")
(delete-char 2)
(eglot-format-buffer)
(eglot-session-go-to "\n  return cost;")

(eglot-session-go-to "postage")
(eglot-rename "fee")
(eglot-session-go-to "📦 */ int cost = fee(books")
(with-current-buffer "quote.cpp"
  (eglot-session-go-to "return fee(Parcel"))

;; Emacs quits without `shutdown' or `exit', so the end of input must stop the server.
(let ((server (jsonrpc--process (eglot-current-server))))
  (setq eglot-autoreconnect nil)
  (set-process-sentinel server #'ignore)
  (process-send-eof server)
  (eglot-session-await "the server exit" (lambda () (eq (process-status server) 'exit))))
(message "every step passed")

;;; eglot-session.el ends here
